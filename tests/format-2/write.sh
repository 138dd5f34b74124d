#!/usr/bin/env bash
# Writes archive/ and views.json. Run it with release 7ba667f's `cutline` and `python` on the PATH.
# Keep YuNet from it, so that the tests need no download. The photos are the demo's first 24, with drawn faces.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export CUTLINE_ARCHIVE=$here/archive
rm -rf "$CUTLINE_ARCHIVE" /tmp/wire-2 && mkdir /tmp/wire-2 && cd /tmp/wire-2
python "$here/../drawn_demo.py" .
(head -25 manifest.csv && echo missing.jpg,,) >few.csv
cutline run few.csv
value() { cutline sql --csv "SELECT $1 FROM named_faces ORDER BY path, x LIMIT 1 OFFSET $2" | tail -1; }
cat >decisions.csv <<END
action,face_id,name,from,context,external_id
name,$(value face_id 0),Ann Weller,,,AW-17
reject,$(value face_id 1),$(value person 1),,,
nobody,$(value face_id 2),,,,
not_a_face,$(value face_id 3),,,,
alias,,Tom Reyes,$(value person 5),,
rename,,Ida Brandt,$(value person 7),,
merge,,$(value person 9),$(value person 11),,
END
cutline decide decisions.csv --editor desk
printf 'face_id,name\n%s,Jo Berg\n' "$(value face_id 4)" >undone.csv
cutline decide undone.csv --editor desk
cutline decide --undo 8 --editor desk
cutline name --method hungarian --metric pca
cutline withdraw 011.jpg --yes
cutline forget "$(value person 20)" --yes
python - >"$here/views.json" <<END
import json, subprocess
from storage.views import public
def rows(view):
    return json.loads(subprocess.check_output(["cutline", "sql", "--json", f"SET TimeZone = 'UTC'; FROM {view}"]))
print(json.dumps({view: rows(view) for view in public()}))
END
rm -f "$CUTLINE_ARCHIVE"/{*.lock,job.txt}

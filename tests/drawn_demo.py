"""Writes the demo's collection into a folder, with drawings for its faces.

What is committed shows no real face: the archives of earlier formats and the manual's screenshots are made from these.
"""

import sys
from pathlib import Path
from unittest.mock import patch

from cutline.demo import collection
from tasks.faces.drawings import drawn_face

if __name__ == "__main__":
    with patch.object(collection, "portrait", lambda sitter: drawn_face(sitter.person, sitter.picture)):
        collection.write_collection(Path(sys.argv[1]))

"""Fits the caption reader's shipped heads, to every labelled caption."""

from benchmarks import caption_sets, report
from tasks.captions import reader_version
from tasks.captions.cues import Cues
from tasks.captions.encoder import Encoder
from tasks.captions.fit import encoded, fit_heads


def main() -> None:
    real = caption_sets.real(report.data_folder(__doc__) / "captions")
    captions, encoder = [caption for some in real.values() for caption in some] + caption_sets.written(), Encoder()
    docs = [encoded(caption.caption, encoder) for caption in captions]
    fit_heads(docs, [caption.people for caption in captions], Cues(reader_version.places()), None).save(
        reader_version.SHIPPED
    )


if __name__ == "__main__":
    main()

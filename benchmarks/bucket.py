"""Ingest from an S3 server on loopback that waits 20 ms at each request, against the same files on disk."""

import contextlib
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import boto3
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from benchmarks import report
from storage.archive import Archive
from tasks.ingest.job import ingest_sources
from tasks.runner import Runner

PHOTOS, SECRET = 300, "not-a-real-secret"


@dataclass
class Bucket:
    """s3://wire. `before` sees each request, and may give an error's status to answer with."""

    client: Any = None
    requests: list[str] = field(default_factory=list)
    before: Callable[[str], str | None] = lambda _: None

    def put(self, key: str, data: bytes) -> None:
        self.client.put_object(Bucket="wire", Key=key, Body=data)


@contextlib.contextmanager
def serving() -> Iterator[Bucket]:
    bucket, moto = Bucket(), DomainDispatcherApplication(create_backend_app)

    def answer(request: dict, start: Callable) -> Any:
        bucket.requests.append(line := f"{request['REQUEST_METHOD']} {request['PATH_INFO']}?{request['QUERY_STRING']}")
        if status := bucket.before(line):
            start(status, [])
            return [b""]
        return moto(request, start)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, answer, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    settings |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}", "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}
    with patch.dict(os.environ, settings | {"no_proxy": "127.0.0.1"}, clear=True):
        bucket.client = boto3.session.Session().client("s3", endpoint_url=settings["AWS_ENDPOINT_URL"])
        bucket.client.create_bucket(Bucket="wire")
        try:
            yield bucket
        finally:
            server.shutdown()


def main() -> None:
    paths = sorted(report.data_folder(__doc__).rglob("*.jpg"))[:PHOTOS]
    with serving() as bucket, tempfile.TemporaryDirectory() as scratch:

        def seconds(archive: str, *sources: str | Path) -> float:
            return report.seconds(lambda: ingest_sources(Archive(Path(scratch, archive)), sources, Runner()))

        (folder := Path(scratch, "photos")).mkdir()
        for path in paths:
            bucket.put(f"photos/{path.name}", data := path.read_bytes())
            (folder / path.name).write_bytes(data)
        bucket.before = lambda _: time.sleep(0.02)
        seconds("warm-up", *paths[:3])
        local, remote = seconds("local", folder), seconds("remote", "s3://wire/photos")
        bucket.requests.clear()
        seconds("remote", "s3://wire/photos")
        headers = ["Disk, s", "S3, s", "Share of the local speed", "Requests of a quiet night"]
        report.table(headers, [(local, remote, local / remote, "; ".join(bucket.requests))])


if __name__ == "__main__":
    main()

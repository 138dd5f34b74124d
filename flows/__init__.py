"""Prefect flows: the order of the steps, their batches and retries, and each run's report."""

import os

# Cutline sends no telemetry. Prefect reads these when it is first imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")

# A company's proxy cannot reach a Prefect server on this machine.
if (_direct := os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "") != "*":
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [_direct, "127.0.0.1", "localhost"]))

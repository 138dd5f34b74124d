# Deploy with `prefect deploy --all`. docs/operations.md has the steps.
# Entry points are module paths, so a worker needs only an installed Cutline.
name: cutline

build:
  - flows.schedule.require_paths:
      variables: [CUTLINE_SOURCE, CUTLINE_ARCHIVE]

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

deployments:
  - name: nightly
    description: Ingest what is new, relearn when that is due, name, and compact.
    entrypoint: flows.nightly.nightly
    parameters:
      sources: ["{{ $CUTLINE_SOURCE }}"]
      archive: "{{ $CUTLINE_ARCHIVE }}"
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
    concurrency_limit: 1
    work_pool:
      name: cutline

  - name: rerun
    description: Name the faces again, with any method and metric.
    entrypoint: flows.name.name
    parameters:
      archive: "{{ $CUTLINE_ARCHIVE }}"
    work_pool:
      name: cutline

"""The third step: a job and its options."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from ordim.cli.app import launching
from ordim.cli.app.jobs import JOBS, Job, Values, fields_of
from ordim.cli.app.pages.rendering import Visit, go
from ordim.cli.app.uploads import new_id
from ordim.core.errors import InputError
from ordim.methods import METHODS


def choice(visit: Visit) -> Response:
    draft = visit.draft
    return visit.page("jobs.html", draft=draft, jobs=JOBS.values(), verdict=visit.workspace.verdict(draft))


def form(visit: Visit) -> Response:
    return _form(visit, visit.values)


def start(visit: Visit) -> Response:
    values, workspace = visit.values, visit.workspace
    try:
        for stored in visit.stored("model-file"):
            values["model"] = [new_id()]
            workspace.models[values["model"][0]] = stored
        if stored_wave := visit.stored("wave-files"):
            values["wave"] = [workspace.add(stored_wave).id]
        run = launching.launch(workspace, visit.draft, _job(visit), values)
    except InputError as error:
        return _form(visit, values, str(error))
    return go(f"/runs/{run.number}/")


def _job(visit: Visit) -> Job:
    if (job := JOBS.get(visit.request.path_params["job"])) is None:
        raise HTTPException(404)
    return job


def _form(visit: Visit, values: Values, problem: str = "") -> Response:
    draft, job, workspace = visit.draft, _job(visit), visit.workspace
    method = launching.method_in(values)
    fields = fields_of(job, method)
    # Named scales leave nothing to look for, and classes stand in for dimensions.
    is_settled = (job.name == "scales" and draft.named_scales) or any(
        each.name == "classes" for each in fields
    )
    main = [name for name in job.main if not (is_settled and name == "dimensions")]
    more = (each for each in fields if each.name not in main)
    return visit.page(
        "job.html",
        400 if problem else 200,
        draft=draft,
        job=job,
        verdict=workspace.verdict(draft),
        problem=problem,
        fields=fields,
        main=main,
        has_more=any(set(values.get(each.name, ())) - {"", each.default} for each in more),
        given={"keep": [str(max(len(draft.items) // 2, 1))], **values},
        method=method,
        methods=METHODS,
        models=launching.models(workspace),
        waves=workspace.usable,
        formats=launching.DATA_FORMATS,
        format=launching.data_format(job, draft.source, values),
    )

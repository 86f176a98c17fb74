"""The web application: the API, the page, and how failures are told."""

import json
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from pipelines._errors import PipelineError
from pipelines.labels.decision_store import StoreError
from pipelines.serve import face_api, model_api, page_api, review_api
from pipelines.serve.guard import Access, Guard
from pipelines.serve.served import Served
from pipelines.serve.session import NotReviewable
from pipelines.serve.shelf import UnknownItem

_STATUSES: dict[type, int] = {UnknownItem: 404, NotReviewable: 409, StoreError: 503}


def make_app(served: Served, access: Access) -> FastAPI:
    # FastAPI's pages of documentation would load scripts from the network.
    app = FastAPI(title="mlcore-pipelines", version=version("mlcore-pipelines"), docs_url=None, redoc_url=None)
    app.state.served = served
    for module in (model_api, review_api, face_api, page_api):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    app.add_exception_handler(PipelineError, _tell_fault)
    app.add_exception_handler(RequestValidationError, _tell_fault)
    app.add_middleware(Guard, access=access)
    return app


def _tell_fault(request: Request, error: Exception) -> Response:
    message, status = str(error), _STATUSES.get(type(error), 400)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        message, status = f"{' '.join(map(str, first['loc']))}: {first['msg']}.", 422
    return Response(json.dumps({"detail": message}), status, media_type="application/json")

"""One JSON object a line, from Loadbay and its libraries alike."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor


def configure_logs(service: str, level: str) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _without_exception_text,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    structlog.contextvars.bind_contextvars(service=service)
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=shared))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)


def _without_exception_text(_logger: object, _method: str, event: EventDict) -> EventDict:
    """An exception's text may quote a cell or a header, so only its type and frames are logged."""
    if info := event.pop("exc_info", None):
        error = info[1] if isinstance(info, tuple) else sys.exception()
        frames = traceback.extract_tb(error.__traceback__ if error else None)
        event["error"] = type(error).__name__
        event["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return event

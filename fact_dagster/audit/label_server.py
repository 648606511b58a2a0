"""The labelling page's server: plain files, and the JSON that its script asks for."""

from pathlib import Path

from fact_dagster.audit.labelling import Labelling
from fact_dagster.errors import InputError
from fact_dagster.net.loopback import NOT_FOUND, LoopbackServer, Request, Response

_FOLDER = Path(__file__).parent / "label_page"
_FILES = {
    "/": ("index.html", "text/html"),
    "/label.css": ("label.css", "text/css"),
    "/label.js": ("label.js", "text/javascript"),
    "/page_view.js": ("page_view.js", "text/javascript"),
}


def labelling_server(labelling: Labelling, rater: str | None, port: int = 0) -> LoopbackServer:
    """Without a rater, the page asks for a name."""

    def respond(request: Request) -> Response:
        name = rater or request.query.get("rater", "")
        match request.method, request.path:
            case "GET", path if path in _FILES:
                file, kind = _FILES[path]
                return Response((_FOLDER / file).read_bytes(), f"{kind}; charset=utf-8")
            case "GET", "/item" if not name.strip():
                return Response.json({"rater": None})
            case "GET", "/item":
                return Response.json(labelling.show(name, request.query.get("id")))
            case "POST", "/answer":
                return Response.json(labelling.answer(name, *_answer(request)))
            case "POST", "/undo":
                return Response.json(labelling.undo(name))
        return NOT_FOUND

    return LoopbackServer(respond, port)


def _answer(request: Request) -> tuple[str, str, str]:
    match request.json():
        case {"item_id": str(item_id), "label": str(label), "note": str(note)}:
            return item_id, label, note
    raise InputError("An answer has an item_id, a label and a note")

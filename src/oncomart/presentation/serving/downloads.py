"""Files that a page offers. Each is made, checked and logged only when it is fetched."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from oncomart.errors import OncomartError
from oncomart.presentation.serving.access import NoEntry, Reader
from oncomart.presentation.serving.door import Door
from oncomart.release.reader import current_release_id


@dataclass(frozen=True)
class Offer:
    reader: Reader
    release: str
    file_name: str
    make: Callable[[], bytes]  # writes to the audit log first


# By a random ticket. An offer lasts as long as the tab that shows it keeps hold of it.
OFFERS: WeakValueDictionary[str, Offer] = WeakValueDictionary()


def fetch_offer(door: Door, request: Request) -> Response:
    try:
        reader = door.admit(request.headers, request.cookies)
        if isinstance(reader, NoEntry):
            return PlainTextResponse(reader.text, 403)
        offer = OFFERS.get(request.path_params["ticket"])
        if offer and offer.reader != reader:
            return PlainTextResponse("This file was offered to another account or role.", 403)
        if not offer or offer.release != current_release_id(door.workspace):
            return PlainTextResponse("That page is out of date. Go back and try again.", 410)
        content = offer.make()
    except OncomartError as error:
        return PlainTextResponse(str(error), 409)
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(offer.file_name)}",
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type=mimetypes.guess_type(offer.file_name)[0])

"""For HTTP requests that carry a login."""

import urllib.request


class NoRedirect(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the login to another address."""

    def redirect_request(self, *_: object) -> None:
        return None

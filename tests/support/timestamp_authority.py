"""An RFC 3161 timestamp authority on loopback."""

from asn1crypto import tsp
from pyhanko.sign.timestamps import DummyTimeStamper
from support.ticket_servers import System


def stamper(identity, time=None):
    signer = identity.signer()
    return DummyTimeStamper(signer.signing_cert, signer.signing_key, fixed_dt=time)


class TimestampAuthority(System):
    authorization = None

    def __init__(self, identity):
        super().__init__()
        self._stamper = stamper(identity)

    def route(self, line, request):
        if (line, request.headers["Content-Type"]) != ("POST /", "application/timestamp-query"):
            return 400, b""
        reply = self._stamper.request_tsa_response(tsp.TimeStampReq.load(request.body))
        return 200, reply.dump(), {"Content-Type": "application/timestamp-reply"}

"""A git host on loopback, on which a CI job's own token may fetch and only ours may push."""

import base64
import os
import subprocess
from urllib.parse import urlencode

from support.ticket_servers import TOKEN, System

JOB_TOKEN = "j0b-t0ken"


class GitHost(System):
    def __init__(self, root):
        super().__init__()
        self.root = root

    def receive(self, request):
        encoded = request.headers.get("Authorization", " ").split(" ")[1]
        user, _, token = base64.b64decode(encoded).decode().partition(":")
        if token not in (TOKEN, JOB_TOKEN):
            return 401, b"", {"WWW-Authenticate": 'Basic realm="git"'}
        query = urlencode(request.query)
        if token == JOB_TOKEN and "git-receive-pack" in request.path + query:
            return 403, b"You are not allowed to upload code."
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": user,
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.check_output(["git", "http-backend"], input=request.body, env=variables)
        head, _, body = reply.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), body, headers

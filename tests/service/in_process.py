"""Requests to an application in this process, where a server would only add time."""

import asyncio

import httpx

from tests.servers import ADMIN_KEY


def ask(app, method, path, key=ADMIN_KEY, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test")
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return asyncio.run(client.request(method, path, headers=headers))

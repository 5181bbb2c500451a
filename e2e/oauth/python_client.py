"""Signs in by OAuth with the official Python MCP client. `make oauth-python` runs it."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from urllib.parse import parse_qs, urlsplit

import httpx
from eth_account import Account
from eth_account.messages import encode_defunct
from mcp import ClientSession
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


class User:
    """Fills in the consent page's two forms."""

    def __init__(self):
        self.account = Account.create()
        self.answers = []

    async def agree(self, page):
        async with httpx.AsyncClient(trust_env=False) as browser:
            scopes = re.findall(r'name="scopes" value="(.*?)"', (await browser.get(page)).text)
            choice = {"do": "CreateOAuthChallenge", "wallet": self.account.address, "scopes": scopes}
            asked = (await browser.post(page, data=choice)).text
            message = re.search(r"<pre data-message>([^<]*)", asked)[1]
            signature = self.account.sign_message(encode_defunct(text=message)).signature
            challenge = re.search(r'name="challengeId" value="(.*?)"', asked)[1]
            signed = {"do": "CreateOAuthCode", "challengeId": challenge, "signature": "0x" + bytes(signature).hex()}
            done = await browser.post(page, data=signed)
        self.answers.append(parse_qs(urlsplit(done.headers["Refresh"].removeprefix("0; url=")).query))

    async def come_back(self):
        return self.answers[-1]["code"][0], self.answers[-1]["state"][0]


async def check(endpoint, scope, tool):
    storage, user = Storage(), User()
    metadata = OAuthClientMetadata(client_name="Python", redirect_uris=["http://127.0.0.1:9/back"])
    auth = OAuthClientProvider(endpoint, metadata, storage, user.agree, user.come_back)
    async with (
        httpx.AsyncClient(auth=auth, trust_env=False) as http,
        streamable_http_client(endpoint, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        first = storage.tokens
        assert scope in first.scope.split(), first.scope

        auth.context.token_expiry_time = 1  # long ago, so the next call refreshes
        result = await session.call_tool(tool, {})
        assert not result.isError, result
        assert storage.tokens.refresh_token != first.refresh_token
        assert len(user.answers) == 1, "the user was asked again"
    print("ok", endpoint)


def main(binary):
    with tempfile.TemporaryDirectory() as data:
        command = [binary, "serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--data", data]
        with subprocess.Popen(command, env={}, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(json.loads(line)["url"] for line in server.stderr if '"msg":"serving"' in line)
                asyncio.run(asyncio.wait_for(check(f"{url}/mcp?signin", "gig:manage", "search_offerings"), 30))
                asyncio.run(asyncio.wait_for(check(f"{url}/mcp?signin&tools=sell", "gig:sell", "search_offerings"), 30))
                asyncio.run(asyncio.wait_for(check(f"{url}/api/hub/v1/mcp?signin", "work:read", "get_my_work"), 30))
            finally:
                server.kill()


if __name__ == "__main__":
    main(sys.argv[1])

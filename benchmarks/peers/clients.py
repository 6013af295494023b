"""Sixteen clients that send distinct 8 KB prompts to URL with KEY, and print requests a second."""

import asyncio
import json
import secrets
import sys
import time

import aiohttp

PROMPT = "The build log has one more line about the retry-limit setting. " * 130


async def main(url, key, count):
    message = {"role": "user", "content": f"%s {PROMPT}"}
    body = json.dumps({"model": "instant", "messages": [message]})
    bodies = iter([(body % secrets.token_hex(6)).encode() for _ in range(int(count))])
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:

        async def send_requests():
            for each in bodies:
                async with session.post(f"{url}/chat/completions", data=each) as response:
                    await response.read()

        started = time.perf_counter()
        await asyncio.gather(*(send_requests() for _ in range(16)))
        print(int(count) / (time.perf_counter() - started))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

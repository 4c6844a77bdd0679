"""Holds bytes for 10 ms each way on loopback, and prints its own port: delay.py TARGET_PORT."""

import asyncio
import sys

import uvloop

ONE_WAY_SECONDS = 0.010


async def forward(reader, writer):
    loop, held = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        while (item := await held.get())[1]:
            await asyncio.sleep(item[0] - loop.time())
            writer.write(item[1])
        writer.close()

    delivery, data = asyncio.create_task(deliver()), True
    while data:
        data = await reader.read(1 << 22)
        held.put_nowait((loop.time() + ONE_WAY_SECONDS, data))
    await delivery


async def main(target_port):
    async def connect(reader, writer):
        answers, questions = await asyncio.open_connection("127.0.0.1", target_port, limit=1 << 22)
        await asyncio.gather(forward(reader, questions), forward(answers, writer))

    server = await asyncio.start_server(connect, "127.0.0.1", 0, limit=1 << 22)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


uvloop.run(main(int(sys.argv[1])))

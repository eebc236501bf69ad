"""Reading what he types, without holding up the event loop or the exit."""

import asyncio
import threading


async def read_line(descriptor: int) -> bytes:
    """Empty at the end. A daemon thread cannot keep the process from exiting, as a pool's would."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[bytes] = loop.create_future()

    def read() -> None:
        # Unbuffered, since Python cannot shut down while a thread holds a buffer's lock.
        with open(descriptor, "rb", buffering=0, closefd=False) as keyboard:
            typed = keyboard.readline()
        loop.call_soon_threadsafe(lambda: None if line.done() else line.set_result(typed))

    threading.Thread(target=read, daemon=True).start()
    return await line

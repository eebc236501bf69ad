from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def loopback(app, tls=None, **options):
    """Serve on a free port, and give the URL."""
    runner = web.AppRunner(app, shutdown_timeout=0.01, **options)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"http{'s' if tls else ''}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()

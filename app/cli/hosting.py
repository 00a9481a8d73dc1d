"""Run the service's processes: all together, or one kind alone."""

import gc
import secrets
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import uvicorn
from threadpoolctl import threadpool_limits

from app import logs
from app.cli.supervisor import running_workers
from app.http.protocol import LimitedProtocol
from app.keys.queries import first_admin_key
from app.scheduler import run_scheduler
from app.schema import migrate, require_current
from app.service import Service
from app.settings import load_settings
from app.webhooks.delivery import deliver_forever
from headwater.errors import HeadwaterError


@contextmanager
def hosted(service: Service, host: str, port: int, *, scheduler: bool = True) -> Iterator[str]:
    """The whole service, for the length of the block. Gives its address."""
    with ExitStack() as stack:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = stack.enter_context(socket.create_server((host, port), family=family))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        migrate(service.database)
        service.broker.prepare()
        stack.callback(service.database.engine.dispose)
        stack.enter_context(running_workers(service.settings))
        from app.api import create_app  # slow, so the workers start up meanwhile

        gc.freeze()  # or each full collection would stall a request to walk the imported modules
        threadpool_limits(1)  # the cores belong to the workers
        config = uvicorn.Config(
            create_app(service),
            http=LimitedProtocol,
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=3,
        )
        server, stop = uvicorn.Server(config), Event()
        threads = [Thread(target=server.run, args=([listener],), daemon=True)]
        if scheduler:
            threads.append(Thread(target=_schedule, args=(service, stop), daemon=True))

        @stack.callback
        def shut_down() -> None:
            server.should_exit = True
            stop.set()
            for thread in filter(Thread.is_alive, threads):
                thread.join()

        for thread in threads:
            thread.start()
        while not server.started:
            if not threads[0].is_alive():
                raise HeadwaterError("The API did not start.")
            time.sleep(0.01)
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


@contextmanager
def private_service(
    home: Path | None, workers: int | None, port: int = 0
) -> Iterator[tuple[str, str]]:
    """An embedded service that ignores any configured store. Gives its address and a key."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up after itself
    with TemporaryDirectory(prefix="headwater-") as scratch:
        key = f"hw_{secrets.token_urlsafe(32)}"
        quiet = {"log_level": "warning", "log_format": "text"}
        settings = load_settings(home=home or scratch, workers=workers, admin_key=key, **quiet)
        own = {"database_url": None, "broker_url": None, "workers": max(settings.workers, 1)}
        with hosted(Service.open(settings.model_copy(update=own)), "127.0.0.1", port) as url:
            yield url, key


def stop_signal() -> Event:
    """Set by Ctrl-C or SIGTERM, which from now on interrupt nothing."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the handler may run while this thread holds the event's lock.
        signal.signal(number, lambda *_: Thread(target=stop.set).start())
    return stop


def wait_for(stop: Event) -> None:
    while not stop.wait(1):  # Windows handles signals only between waits
        pass


def serve_forever(service: Service, host: str, port: int, *, scheduler: bool) -> None:
    logs.configure(service.settings)
    stop = stop_signal()
    with hosted(service, host, port, scheduler=scheduler) as url:
        if service.settings.admin_key is None:
            with service.database.write() as session:
                key = first_admin_key(session)
            if key:
                print(f"Admin key, shown this once: {key.secret}")
        print(f"Headwater is serving at {url}, with its API described at {url}/docs", flush=True)
        wait_for(stop)


def work_forever(service: Service) -> None:
    logs.configure(service.settings)
    require_current(service.database)
    service.broker.prepare()
    stop = stop_signal()
    with running_workers(service.settings):
        wait_for(stop)


def schedule_forever(service: Service) -> None:
    logs.configure(service.settings)
    require_current(service.database)
    service.broker.prepare()
    _schedule(service, stop_signal())


def _schedule(service: Service, stop: Event) -> None:
    # Webhooks have their own thread, so that no receiver can hold up a forecast.
    (sender := Thread(target=deliver_forever, args=(service, stop), daemon=True)).start()
    run_scheduler(service, stop)
    sender.join()

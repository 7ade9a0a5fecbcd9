"""A window for `render_mode="human"`, from whichever toolkit Matplotlib finds."""

from typing import Any

from PIL import Image


class Window:
    """It opens at the first frame. A copy of an environment opens its own."""

    def __init__(self) -> None:
        self._figure: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Window, ()

    def can_open(self) -> bool:
        from matplotlib import pyplot
        from matplotlib.backends import backend_registry

        return backend_registry.resolve_backend(pyplot.get_backend())[1] is not None

    def show(self, image: Image.Image, title: str, seconds: float) -> None:
        from matplotlib import pyplot

        if self._figure is None or not pyplot.fignum_exists(self._figure.number):
            with pyplot.rc_context({"toolbar": "none"}):
                self._figure = pyplot.figure(figsize=(image.width / 100, image.height / 100), dpi=100)
            self._figure.canvas.manager.set_window_title(title)
            axes = self._figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._shown = axes.imshow(image)
            self._figure.show()
        self._shown.set_data(image)
        self._figure.canvas.draw_idle()
        self._figure.canvas.start_event_loop(seconds)

    def close(self) -> None:
        if self._figure is not None:
            from matplotlib import pyplot

            pyplot.close(self._figure)
            self._figure = None

"""A window that shows pictures at a steady rate."""

import time

from PIL import Image

from couriergym.envs.drawing import FRAMES_PER_SECOND
from couriergym.errors import InputError

_INSTEAD = 'Save a GIF with `couriergym watch --out FILE.gif`, or use render_mode="rgb_array"'


class Window:
    """Once it is closed, by the user or by `close`, it shows nothing more."""

    def __init__(self) -> None:
        try:
            import tkinter
        except ImportError:
            raise InputError(
                f"a window needs tkinter, which this Python lacks. {_INSTEAD}"
            ) from None
        try:
            self._root = tkinter.Tk(className="couriergym")
        except tkinter.TclError as error:
            raise InputError(f"cannot open a window: {error}. {_INSTEAD}") from None
        self._root.title("couriergym")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        self._root.bind("<Escape>", lambda event: self.close())
        self._label = tkinter.Label(self._root, borderwidth=0)
        self._label.pack()
        self._due = 0.0
        self.is_open = True

    def show(self, picture: Image.Image) -> None:
        from PIL import ImageTk

        if self.is_open:
            photo = ImageTk.PhotoImage(picture, master=self._root)
            time.sleep(max(0, self._due - time.monotonic()))
            self._due = time.monotonic() + 1 / FRAMES_PER_SECOND
            self._label.configure(image=photo)
            self._photo = photo  # Tk keeps no reference of its own
            self._root.update()

    def linger(self) -> None:
        """Keep the last picture up until the user closes the window."""
        while self.is_open:
            time.sleep(1 / FRAMES_PER_SECOND)  # not `mainloop`, which holds back Ctrl-C
            self._root.update()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._root.destroy()

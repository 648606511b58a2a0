"""A PDF's text layer."""

import time
from contextlib import closing

import pypdfium2

from fact_dagster.text.pdf_lock import PDFIUM_LOCK

_MOST_SECONDS = 30


class UnreadablePdf(Exception):
    pass


def read_pdf(data: bytes, most_chars: int) -> str:
    """Stops after the page on which the text passes `most_chars`."""
    pages: list[str] = []
    size = 0
    with PDFIUM_LOCK:
        started = time.thread_time()
        try:
            # Everything is closed inside the lock: a finalizer would call PDFium outside it.
            with closing(pypdfium2.PdfDocument(data)) as document:
                for index in range(len(document)):
                    with closing(document[index]) as page, closing(page.get_textpage()) as layer:
                        pages.append(layer.get_text_range())
                    size += len(pages[-1])
                    if size > most_chars:
                        break
                    if time.thread_time() - started > _MOST_SECONDS:
                        raise UnreadablePdf(f"a PDF that takes over {_MOST_SECONDS} s to read")
        except pypdfium2.PdfiumError as error:
            locked = "password" in str(error).lower()
            raise UnreadablePdf("a PDF with a password" if locked else "a broken PDF") from None
    # PDFium marks a hyphen at the end of a line with U+FFFE.
    text = "\n\n".join(pages).replace("\r\n", "\n").replace("\ufffe", "").strip()
    if not text:
        raise UnreadablePdf("a PDF with no text, perhaps a scan")
    return text

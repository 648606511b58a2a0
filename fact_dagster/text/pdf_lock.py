"""PDFium is not thread-safe, so every use of it in a process holds this lock."""

import threading

PDFIUM_LOCK = threading.Lock()

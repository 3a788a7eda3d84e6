"""A loopback stand-in for SkyView, hips2fits, VizieR and a file host, faults included."""

import io
import random
import threading
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
from astropy.io import fits, votable
from PIL import Image

from tests.helpers import galaxy
from tfrecords_builder.imaging.simulate import sky_header

FAULTS = ("dead link", "html", "blank", "stall", "cut", "503")
FORM = b"""<html><form action="runquery.pl"><input type="text" name="pixels" value="300">
<select name="survey" id="Radio" multiple><option>VLA FIRST (1.4 GHz)</option><option>NVSS</option>
<option>SUMSS 843 MHz</option><option>GB6 (4850MHz)</option></select></form></html>"""
SOUTHERN_LIMIT = -40


def sky_image(ra, dec, side):
    return galaxy(seed=zlib.crc32(f"{ra:.3f} {dec:.3f}".encode()), side=side, size=side * 0.6)


def hips_cards(query):
    """What sets hips2fits's header apart. Its reference pixel is half a pixel off the middle."""
    width = int(query["width"])
    scale = float(query["fov"]) / width
    cards = {"CRPIX1": width / 2, "CRPIX2": width / 2, "CDELT1": -scale, "CDELT2": scale}
    return cards | {"BUNIT": None, "HISTORY": f"From HiPS {query['hips']} (A survey)"}


def fits_bytes(image, ra, dec, cards):
    header = sky_header(ra, dec, len(image))
    for keyword, value in ({"BMAJ": None, "BMIN": None, "SURVEY": None} | cards).items():
        if value is None:
            del header[keyword]
        else:
            header[keyword] = value
    encoded = io.BytesIO()
    fits.writeto(encoded, image, header)
    return encoded.getvalue()


class SkyServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.form, self.files, self.tables = FORM, {}, {}
        self.next_faults, self.fault_share, self.rng = [], 0.0, random.Random(0)
        self.sky = sky_image
        self.queries, self.delivered = [], Counter()
        self.closing = threading.Event()

    def handle_error(self, request, client_address):
        pass  # Clients hang up on stalls, and get killed.


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body, status=200, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def send_with_faults(self, body, blank=b""):
        """Whether the body went out whole."""
        server, fault = self.server, None
        if server.next_faults:
            fault = server.next_faults.pop(0)
        elif server.rng.random() < server.fault_share:
            fault = server.rng.choice(FAULTS)
        if fault == "stall":
            server.closing.wait(1.5)
        elif fault == "cut":
            self.send(body[: len(body) // 2], length=len(body))
        elif fault in ("dead link", "503"):
            self.send(b"no", 404 if fault == "dead link" else 503)
        else:
            self.send({"html": b"<html>Sorry</html>", "blank": blank, None: body}[fault])
        return fault is None

    def send_image(self, ra, dec, side, covered=True, **cards):
        blank = fits_bytes(np.full((side, side), np.nan, "f"), ra, dec, cards)
        image = fits_bytes(self.server.sky(ra, dec, side), ra, dec, cards) if covered else blank
        if self.send_with_faults(image, blank):
            self.server.delivered[ra, dec] += 1

    def do_GET(self):
        url = urlsplit(self.path)
        query, name = dict(parse_qsl(url.query)), url.path.rpartition("/")[2]
        if query:
            self.server.queries.append(query)
        if name == "basicform.pl":
            self.send(self.server.form)
        elif name == "runquery.pl":
            link = "_".join([*query["Position"].split(), query["pixels"]])
            self.send_with_faults(f"<a href=../../tempspace/fits/{link}>FITS</a>".encode())
        elif url.path.startswith("/tempspace/"):
            ra, dec, side = map(float, name.split("_"))
            self.send_image(ra, dec, int(side)) if dec > SOUTHERN_LIMIT else self.send(b"", 404)
        elif name == "hips2fits" and query["format"] == "png":
            encoded = io.BytesIO()
            colours = np.random.default_rng(0).integers(
                0, 255, (int(query["width"]),) * 2 + (3,), "B"
            )
            Image.fromarray(colours).save(encoded, "png")
            self.send(encoded.getvalue())
        elif name == "hips2fits":
            ra, dec = float(query["ra"]), float(query["dec"])
            self.send_image(ra, dec, int(query["width"]), dec > SOUTHERN_LIMIT, **hips_cards(query))
        elif path := self.server.files.get(unquote(url.path)):
            self.send_with_faults(path.read_bytes())
        else:
            self.send(b"", 404)

    def do_POST(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).decode().splitlines()
        query = dict(line.partition("=")[::2] for line in lines)
        found = self.server.tables.get(query["-source"], {})
        if isinstance(found, bytes):
            return self.send(found)
        reply = votable.tree.VOTableFile()
        reply.resources.append(resource := votable.tree.Resource(name=query["-source"]))
        for name, table in found.items():
            rows = table if query["-out.max"] == "unlimited" else table[: int(query["-out.max"])]
            resource.tables.append(votable.tree.TableElement.from_table(reply, rows))
            resource.tables[-1].name = f"{query['-source']}/{name}"
        encoded = io.BytesIO()
        reply.to_xml(encoded)
        self.send_with_faults(encoded.getvalue())

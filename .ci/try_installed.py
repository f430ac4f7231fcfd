"""Have the installed `facemend` serve, enroll the demo people and name one of them. Run it in an empty folder."""

import re
import sys
from pathlib import Path

import recovery
from webapp.ops.trial import Client, Installation

package = Path(recovery.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed copy."

with Installation(Path.cwd() / "home", program=[str(Path(sys.executable).with_name("facemend"))]) as site:
    page = site.http.request("GET", site.setup_link())
    assets = re.findall(r'"(/static/[^"#]+)', page.data.decode())
    assert page.status == 200 and assets, "The first page is missing."
    for asset in assets:
        assert site.http.request("GET", site.url + asset).status == 200, f"{asset} is missing."

    client = Client(site, "Demo")
    assert client.enroll(package.glob("demo/gallery/*/front.jpg"))["failed"] == 0
    photo = client.send((package / "demo/probes/Birch_Demo/birch-sunglasses.jpg").read_bytes())
    assert photo["state"] == "done", photo["error"]
    (face,) = photo["faces"]
    assert face["candidates"][0]["person"]["name"].startswith("Birch") and face["restored"], face
    assert client.call("GET", photo["restored"]).startswith(b"\x89PNG")
    assert "Traceback" not in site.log.read_text(), site.log.read_text()

print("The installed copy serves its pages, and names and restores a covered face.")

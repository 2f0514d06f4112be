"""The studies behind ``geomnn figures``.

Each module has ``measure(device, report)``, which returns the rows of its CSV, and ``draw(rows)``, which makes the
figure from those rows alone.
"""

"""From scans to the tables, maps and page that a road manager gets."""

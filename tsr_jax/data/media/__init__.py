"""Images, drawings and video: finding, decoding and caching them."""

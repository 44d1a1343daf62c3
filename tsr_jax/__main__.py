"""`python -m tsr_jax` is the `tsr` command."""

import sys

from tsr_jax.cli.main import main

sys.exit(main())

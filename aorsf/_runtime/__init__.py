"""What every public call needs: argument checks, the machine's limits, threads and a progress bar."""

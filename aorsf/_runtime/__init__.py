"""What every public call needs: argument checks, threads and a progress bar."""

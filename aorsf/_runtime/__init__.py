"""What every public call needs: argument checks, machine limits, threads and a progress bar."""

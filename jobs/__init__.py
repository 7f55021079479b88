"""The MRJobs, one file each. core/ has their work as plain functions, and runners/ the places where it runs."""

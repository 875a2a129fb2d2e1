# Too little Flash for the example's kernels, to show how a build fails.
kernels: cmsis-nn
logging: off
limits:
  kernels: {flash: 32 KiB}

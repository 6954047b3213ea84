//! The back end of AMD's GPUs, on the HIP run time.

pub mod toolkit;

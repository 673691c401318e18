//! The workflows over many versions of a program: studies, bisection and differential testing, here or on a cluster.

pub mod bisect;
pub mod difftest;
pub mod slurm;
pub mod study;
pub mod suites;
pub mod versions;

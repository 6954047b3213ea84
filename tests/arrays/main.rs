//! Arrays: their views and operations, devices and graphs, files and other libraries.

#[path = "../common/mod.rs"]
mod common;
mod devices;
mod exchange;
mod graphs;
mod large;
mod operations;
mod scans;
mod selections;
mod sorts;
mod views;

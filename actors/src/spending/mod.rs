//! What may be spent, and how fast. Every worker asks here, so the limits hold for all together.

mod pacer;
mod purse;

pub use pacer::{Pacers, Rates};
pub use purse::{Purse, out_of_time};

//! Files in and out, and the schema that maps their columns to units. Internal to Harmonium:
//! nothing here is stable.

mod error;
pub mod limits;
pub mod memory;
mod ratings;
pub mod read;
pub mod schema;
mod table;
pub mod write;

pub use error::{Cause, Error, Place, listed, quoted};
pub use ratings::{Ids, MOST_IDS, Ratings};
pub use schema::Schema;
pub use table::{
    Body, Cell, Column, Parcel, Table, TableBuilder, Text, Value, are_distinct, column_name,
    find_column, widen,
};

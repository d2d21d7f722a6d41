//! Finds a model's columns in a later table.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use super::{Field, Schema};
use crate::error::quoted;
use crate::table::folded;
use crate::{Cause, Column, Table};

impl Schema {
    /// The table with the empty columns at its end that the model needs, and that reading left out.
    /// A table of ids gets the model's width, and its first id.
    pub fn align<'a>(&self, table: &'a Table) -> Cow<'a, Table> {
        if let Some(first) = table.first_id.filter(|_| table.names.is_none()) {
            let place =
                |column: usize| (column + first).checked_sub(self.first_id.unwrap_or(first));
            let (mut aligned, dropped) = table.reindexed(self.columns, place);
            aligned.notices.extend(
                (dropped != 0.0).then(|| {
                    format!("{}: ids that the model does not have are left out", table.name)
                }),
            );
            return Cow::Owned(aligned);
        }
        let absent = self.columns.saturating_sub(table.columns());
        if table.names.is_some() || !(1..=table.padding).contains(&absent) {
            return Cow::Borrowed(table);
        }
        let empty = (String::new(), Column::Text(std::iter::repeat_n("", table.rows()).collect()));
        Cow::Owned(Table { names: None, padding: 0, ..table.with_columns(vec![empty; absent]) })
    }

    /// For each of the model's columns, the table's. Only `target` and columns without units may be absent.
    pub(super) fn match_columns(
        &self,
        table: &Table,
        fields: &[Field],
        target: Option<usize>,
    ) -> Result<Vec<Option<usize>>, Cause> {
        if let (Some(found), Some(expected)) = (table.image, self.image)
            && found != expected
        {
            return Err(Cause::OtherImageShape { found, expected });
        }
        let is_needed =
            |column: usize| fields[column].code.units().is_some() && Some(column) != target;
        if let Some(names) =
            table.names.as_ref().filter(|&names| Some(names) != self.names.as_ref())
        {
            let sources = self.by_name(names);
            let is_category =
                |(name, field): &(&String, &Field)| field.code.labels().contains(name);
            let categories = names.iter().zip(fields).filter(is_category).count();
            if table.is_header_a_guess && categories > sources.iter().flatten().count() {
                return Err(Cause::HeaderOfCategories);
            }
            match (0..self.columns).find(|&column| is_needed(column) && sources[column].is_none()) {
                None => return Ok(sources),
                Some(column) if self.names.is_some() => {
                    return Err(Cause::AbsentColumn(quoted(&self.name(column))));
                }
                Some(_) => {}
            }
        }
        // By place, a table has all the columns, or lacks the target, or also those that are ignored.
        let is_written =
            |column: usize| !matches!(fields[column].code, super::Code::Ignored { .. });
        let choices: [&dyn Fn(usize) -> bool; 4] =
            [&|_| true, &|at| Some(at) != target, &is_written, &|at| {
                is_written(at) && Some(at) != target
            }];
        let fits = |has: &&dyn Fn(usize) -> bool| {
            (0..self.columns).filter(|&at| has(at)).count() == table.columns()
        };
        let has = choices
            .into_iter()
            .find(fits)
            .ok_or(Cause::WrongWidth { found: table.columns(), expected: self.columns })?;
        let mut places = 0..;
        Ok((0..self.columns).map(|column| has(column).then(|| places.next()).flatten()).collect())
    }

    /// Names match as they are, or else in any letter case. Columns of one name match in order.
    fn by_name(&self, names: &[String]) -> Vec<Option<usize>> {
        let (mut sources, mut is_taken) = (vec![None; self.columns], vec![false; names.len()]);
        for form in [str::to_owned, folded] {
            let mut free = HashMap::<String, VecDeque<usize>>::new();
            (0..names.len())
                .filter(|&at| !is_taken[at])
                .for_each(|at| free.entry(form(&names[at])).or_default().push_back(at));
            for (column, source) in
                sources.iter_mut().enumerate().filter(|(_, source)| source.is_none())
            {
                *source = free.get_mut(&form(&self.name(column))).and_then(VecDeque::pop_front);
                source.inspect(|&at| is_taken[at] = true);
            }
        }
        sources
    }
}

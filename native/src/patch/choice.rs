//! Two shapes of one query, between which its rows decide at each full run.

use std::sync::Arc;

use super::own_sql::OwnSql;
use super::reading::Reading;
use super::setback::Attempt;
use super::shape::{Parts, Shape};

/// The second shape is read if the first has a setback.
pub struct Choice(pub Arc<dyn Shape>, pub Arc<dyn Shape>);

impl Shape for Choice {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        match self.0.clone().read(reading) {
            Err(_) if reading.runner.watchdog.stopped().is_none() => self.1.clone().read(reading),
            outcome => outcome,
        }
    }

    fn is_slow_to_read(&self) -> bool {
        self.1.is_slow_to_read()
    }
}

/// The second shape is read if `probe` gives a row, and otherwise the first.
pub struct Probed {
    pub probe: OwnSql,
    pub shapes: [Arc<dyn Shape>; 2],
}

impl Shape for Probed {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        let mut chosen = 0;
        reading.each_row(&self.probe, [], |_| {
            chosen = 1;
            Ok(())
        })?;
        self.shapes[chosen].clone().read(reading)
    }

    fn is_slow_to_read(&self) -> bool {
        self.shapes.iter().any(|it| it.is_slow_to_read())
    }
}

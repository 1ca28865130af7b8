//! Works out what a live query reads, for a stream and for a watch alike.

use std::sync::Arc;

use crate::context::Context;
use crate::exec::Runner;
use crate::live::{Plan, Region};
use crate::sql::Sql;
use crate::sqlite::Result;

/// A new plan is cached for other runs, if the `epoch` of the connection's schema is given.
pub fn region_of(
    context: &Context,
    runner: &mut Runner,
    sql: &Arc<Sql>,
    parameters: &[u8],
    epoch: Option<u64>,
) -> Result<Region> {
    runner.require_read(sql)?;
    let cached = context.subscriptions.cached_plan(sql);
    if cached.is_none() {
        runner.look_at_files()?;
    }
    let arguments = runner.arguments(sql, parameters)?;
    let plan = match cached {
        Some(plan) => plan,
        None => {
            let plan = Arc::new(Plan::new(&runner.connection, sql.text())?);
            runner.require_unstopped()?;
            epoch.inspect(|&epoch| context.subscriptions.cache_plan(sql, &plan, epoch));
            plan
        }
    };
    let region = plan.region(&runner.connection, &arguments);
    runner.require_unstopped().map(|()| region)
}

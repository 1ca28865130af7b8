//! Works out what a live query reads, for a stream and for a watch alike.

use std::sync::Arc;

use crate::context::Context;
use crate::exec::Runner;
use crate::live::{Plan, Region};
use crate::sql::Sql;
use crate::sqlite::Result;

/// `epoch` is that of the connection's schema. Without one, the plan is shared with no other run.
pub fn region_of(
    context: &Context,
    runner: &mut Runner,
    sql: &Arc<Sql>,
    parameters: &[u8],
    epoch: Option<u64>,
) -> Result<Region> {
    runner.require_read(sql)?;
    let plans = &context.subscriptions.plans;
    let cached = epoch.and_then(|epoch| plans.get(sql, epoch));
    if cached.is_none() {
        runner.look_at_files()?;
    }
    let arguments = runner.arguments(sql, parameters)?;
    let plan = match cached {
        Some(plan) => plan,
        None => {
            let plan = Arc::new(Plan::new(&runner.connection, sql.text())?);
            runner.require_unstopped()?;
            epoch.inspect(|&epoch| plans.insert(sql, epoch, plan.clone()));
            plan
        }
    };
    let region = plan.region(&runner.connection, &arguments);
    runner.require_unstopped().map(|()| region)
}

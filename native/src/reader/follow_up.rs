//! Does what the end of a run has left to do, outside the lock of the live queries.

use crate::context::Context;
use crate::subscriptions::Ending;

#[inline]
pub fn follow_up(context: &Context, ending: Ending) {
    context.subscriptions.wake_runs();
    context.scheduling.queue_reruns(ending.reruns);
    if let Some(reminder) = ending.reminder {
        context.scheduling.set_reminder(reminder);
    }
    if let Some(wait) = ending.pause {
        (context.scheduling).queue_chore_in(wait, Box::new(resume_paced));
    }
    for delivery in ending.deliveries {
        context.subscriptions.deliver(delivery);
    }
}

fn resume_paced(context: &Context) {
    let (reruns, pause) = context.subscriptions.lock().resume_paced();
    let ending = Ending {
        reruns,
        pause,
        ..Ending::default()
    };
    follow_up(context, ending);
}

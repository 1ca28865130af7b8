//! Says when a file is next written to, by anyone.
//!
//! A request is served once, so a run of writes wakes nobody after its first. The whole
//! process shares one queue of the system's and one thread, while any [`Notifier`] lives.

mod commit_file;
#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "inotify.rs")]
#[cfg_attr(target_vendor = "apple", path = "kqueue.rs")]
mod queue;

use std::io;
use std::sync::{Arc, Weak};

pub use self::commit_file::CommitFile;
use self::queue::Queue;
use super::sync::Mutex;
use super::{IS_WEB, threads};

static SERVICE: Mutex<Weak<Service>> = Mutex::new(Weak::new());

/// Has at most one request at a time. Dropping it withdraws that.
pub struct Notifier {
    service: Arc<Service>,
    /// Its address tells this notifier's request from the others.
    identity: Box<u8>,
}

/// Ends the thread when it is dropped.
struct Service(Arc<Requests>);

struct Requests {
    queue: Queue,
    all: Mutex<Vec<Request>>,
}

struct Request {
    owner: usize,
    paths: Vec<String>,
    /// What the queue calls those files. Two requests may get the same number for one file.
    marks: Vec<i32>,
    notify: Box<dyn FnOnce() + Send>,
}

impl Notifier {
    /// Fails where the system cannot notify, or has run out of the means to.
    pub fn new() -> io::Result<Self> {
        let mut known = SERVICE.lock();
        let service = known.upgrade().map_or_else(Service::start, Ok)?;
        *known = Arc::downgrade(&service);
        Ok(Self {
            service,
            identity: Box::new(0),
        })
    }

    /// Calls `notify`, on any thread, after the next write to one of `files`.
    pub fn request(
        &self,
        files: &[CommitFile],
        notify: Box<dyn FnOnce() + Send>,
    ) -> io::Result<()> {
        self.withdraw();
        let requests = &self.service.0;
        let (mut all, mut marks) = (requests.all.lock(), Vec::new());
        let outcome =
            (files.iter()).try_for_each(|it| requests.queue.add(it).map(|it| marks.push(it)));
        all.push(Request {
            owner: self.id(),
            paths: files.iter().map(|it| it.path.clone()).collect(),
            marks,
            notify,
        });
        drop(all);
        outcome.inspect_err(|_| self.withdraw())
    }

    fn withdraw(&self) {
        self.service.0.take(|request| request.owner == self.id());
    }

    fn id(&self) -> usize {
        std::ptr::from_ref(&*self.identity).addr()
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.withdraw();
    }
}

/// Tells of a write to `files`. It is for a browser, whose one worker makes every write.
pub fn announce(files: &[CommitFile]) {
    let service = SERVICE.lock().upgrade();
    if let Some(service) = service {
        (service.0).serve(|request| files.iter().any(|it| request.paths.contains(&it.path)));
    }
}

impl Service {
    fn start() -> io::Result<Arc<Self>> {
        let requests = Arc::new(Requests {
            queue: Queue::new()?,
            all: Mutex::default(),
        });
        if !IS_WEB {
            let requests = requests.clone();
            threads::spawn(move || {
                while let Some(mark) = requests.queue.wait() {
                    requests.serve(|it| mark.is_none_or(|mark| it.marks.contains(&mark)));
                }
            })?;
        }
        Ok(Arc::new(Self(requests)))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.queue.end();
    }
}

impl Requests {
    fn serve(&self, is_due: impl Fn(&Request) -> bool) {
        self.take(is_due).into_iter().for_each(|it| (it.notify)());
    }

    fn take(&self, is_taken: impl Fn(&Request) -> bool) -> Vec<Request> {
        let mut all = self.all.lock();
        let taken: Vec<_> = all.extract_if(.., |request| is_taken(request)).collect();
        for mark in taken.iter().flat_map(|request| &request.marks) {
            if !all.iter().any(|other| other.marks.contains(mark)) {
                self.queue.remove(*mark);
            }
        }
        taken
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::sync::mpsc::{Receiver, channel};

    use super::*;

    fn request(notifier: &Notifier, files: &[CommitFile]) -> Receiver<()> {
        let (tell, told) = channel();
        let notify = Box::new(move || tell.send(()).unwrap());
        notifier.request(files, notify).unwrap();
        told
    }

    fn new_wal(folder: &tempfile::TempDir, name: &str) -> [CommitFile; 1] {
        let path = folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::write(&path, "").unwrap();
        [CommitFile { path, is_wal: true }]
    }

    #[test]
    fn a_write_serves_the_requests_for_its_file_that_still_stand() {
        let folder = tempfile::tempdir().unwrap();
        let (file, other_file) = (new_wal(&folder, "a"), new_wal(&folder, "b"));
        let [first, second, third] = [(); 3].map(|()| Notifier::new().unwrap());
        let withdrawn = request(&first, &file);
        let (told, of_other) = (request(&second, &file), request(&third, &other_file));
        drop(first);
        std::fs::write(&file[0].path, "frames").unwrap();
        told.recv().unwrap();
        assert!(withdrawn.recv().is_err());
        assert!(of_other.try_recv().is_err());
        announce(&other_file);
        of_other.try_recv().unwrap();
    }
}

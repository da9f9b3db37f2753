//! A real S3-compatible server, with one bucket.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use rusty_s3::S3Action;
use rusty_s3::actions::ListObjectsV2;

use super::eventually;
use super::hosts::from_conda;
use super::servers::Running;

pub struct Bucket {
    _server: Running,
    pub url: String,
    _folder: tempfile::TempDir,
}

pub const BUCKET_KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "only-for-tests")];

impl Bucket {
    pub fn start() -> Self {
        let (folder, path) = (tempfile::tempdir().unwrap(), from_conda("seaweedfs", &["seaweedfs=4.18"]));
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let mut server = Command::new("weed");
        server
            .env_clear()
            .env("PATH", &path)
            .env("HOME", folder.path())
            .envs(BUCKET_KEYS)
            .current_dir(&folder);
        server.args("server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.port.iceberg=0".split(' '));
        server.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50"]);
        for (part, ports) in ["master", "volume", "filer", "s3"].iter().zip(ports.chunks(2)) {
            server.arg(format!("-{part}.port={}", ports[0])).arg(format!("-{part}.port.grpc={}", ports[1]));
        }
        let (server, url) =
            (Running::start(server.stderr(Stdio::null())), format!("http://127.0.0.1:{}/pmb", ports[6]));
        let bucket = Self { _server: server, url, _folder: folder };
        let create = bucket.signer().create_bucket(&credentials()).sign(SIGNED_FOR);
        eventually("the bucket is made", || ureq::put(create.as_str()).send_empty().is_ok());
        eventually("the bucket takes objects", || bucket.put("probe", b"ready").is_ok());
        bucket
    }

    fn signer(&self) -> rusty_s3::Bucket {
        let server = self.url.trim_end_matches("pmb").parse().unwrap();
        rusty_s3::Bucket::new(server, rusty_s3::UrlStyle::Path, "pmb", "us-east-1").unwrap()
    }

    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<(), ureq::Error> {
        ureq::put(self.signer().put_object(Some(&credentials()), name).sign(SIGNED_FOR).as_str())
            .send(bytes)
            .map(drop)
    }

    /// Every object, by its name.
    pub fn objects(&self) -> BTreeMap<String, Vec<u8>> {
        let (signer, keys) = (self.signer(), credentials());
        let get = |url: &str| ureq::get(url).call().unwrap().body_mut().read_to_vec().unwrap();
        let listing = String::from_utf8(get(signer.list_objects_v2(Some(&keys)).sign(SIGNED_FOR).as_str()));
        let names = ListObjectsV2::parse_response(&listing.unwrap()).unwrap().contents.into_iter();
        names
            .map(|item| percent_encoding::percent_decode_str(&item.key).decode_utf8_lossy().into_owned())
            .map(|name| (name.clone(), get(signer.get_object(Some(&keys), &name).sign(SIGNED_FOR).as_str())))
            .collect()
    }
}

const SIGNED_FOR: Duration = Duration::from_secs(600);

fn credentials() -> rusty_s3::Credentials {
    rusty_s3::Credentials::new(BUCKET_KEYS[0].1, BUCKET_KEYS[1].1)
}

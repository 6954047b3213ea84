//! The device, its memory, its streams, and other libraries.

use xp::{Array, ArrayView, Result, Stream};

use crate::guide::Guide;

const MIB: usize = 1 << 20;

pub fn properties(guide: &mut Guide) -> Result<()> {
    let (device, _) = guide.time("01-properties", "asking", || guide.device.properties())?;
    guide.say(&format!("{}: {}, with {} processors", guide.device, device.name, device.processors));
    guide.say(&format!("{} MiB free, of {}", device.free_bytes / MIB, device.memory_bytes / MIB));
    if let Some((major, minor)) = device.compute_capability {
        guide.say(&format!("compute capability {major}.{minor}"));
    }
    let is_sane = device.processors > 0 && (1..=device.memory_bytes).contains(&device.free_bytes);
    guide.confirm("it has processors and free memory", is_sane);
    Ok(())
}

pub fn pool(guide: &mut Guide) -> Result<()> {
    let (device, bytes) = (guide.device, guide.size(256) * MIB);
    let show = |when: &str| {
        let pool = device.synchronize().and_then(|()| device.pool_usage())?;
        guide.say(&format!(
            "{when}: {} MiB in use, of {}",
            pool.used_bytes / MIB,
            pool.total_bytes / MIB
        ));
        Ok::<_, xp::Error>(pool)
    };
    let x = Array::<u8>::zeros(bytes)?;
    let with = show(&format!("with an array of {} MiB", bytes / MIB))?;
    drop(x);
    let dropped = show("once it is dropped")?;
    device.release_memory()?;
    let released = show("after release_memory")?;
    let is_free = with.used_bytes - dropped.used_bytes >= bytes
        && released.total_bytes + bytes <= with.total_bytes;
    guide.confirm("the memory has gone back", is_free);
    guide.time("03-pool", "allocating, clearing, dropping and releasing it", || {
        drop(Array::<u8>::zeros(bytes)?);
        device.release_memory()
    })?;
    Ok(())
}

pub fn streams(guide: &mut Guide) -> Result<()> {
    let side = guide.size(2000);
    let (a, b) = (guide.random([side, side])?, guide.random([side, side])?);
    let (one, other) = (Stream::new(guide.device)?, Stream::new(guide.device)?);
    // Each stream waits by itself for the kernels that made its arrays, and the host for each stream.
    let both = || Ok((one.scope(|| a.matmul(&b))?, other.scope(|| b.matmul(&a))?));
    let ((ab, ba), _) = guide.time("07-streams", &format!("a product of {side}² on each"), both)?;
    guide.check_product(&a, &b, &ab)?;
    guide.check_product(&b, &a, &ba)
}

pub fn dlpack(guide: &mut Guide) -> Result<()> {
    let (x, stream) = (guide.random(1_000_000)?, guide.device.stream());
    let (back, _) = guide.time("11-dlpack", "out and back in", || {
        let tensor = x.to_dlpack(Some(&stream))?;
        // SAFETY: it is ready on the current stream, and nothing writes it.
        unsafe { ArrayView::<f32>::from_dlpack(tensor) }
    })?;
    guide.confirm(
        "it is the same memory",
        back.as_ptr() == x.as_ptr() && back.to_vec()? == x.to_vec()?,
    );
    Ok(())
}

pub fn events(guide: &mut Guide) -> Result<()> {
    let (side, stream) = (guide.size(4000), guide.device.stream());
    let (a, b) = (guide.random([side, side])?, guide.random([side, side])?);
    let mut c = a.matmul(&b)?;
    let mut times = Vec::new();
    for _ in 0..7 {
        let start = stream.record()?;
        c = a.matmul(&b)?;
        let end = stream.record()?;
        end.synchronize()?;
        times.push(end.duration_since(&start)?);
    }
    times.sort();
    let seconds = times[times.len() / 2].as_secs_f64();
    guide.report("12-events", &format!("a product of {side}², between two events"), seconds);
    guide.say(&format!("{:.0} GFLOP/s", 2.0 * (side as f64).powi(3) / seconds / 1e9));
    guide.check_product(&a, &b, &c)
}

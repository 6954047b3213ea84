//! Trains one transformer block to predict the next letter of generated sentences. Only the gradients of the matrix
//! products are written by hand.

mod layers;

use layers::{adam, causal_softmax, cross_entropy, embed, rms_norm, swiglu};
use xp::{Array, REST, Result, Rng, s};

const LETTERS: &str = " .abcdefghijklmnopqrstuvwxyz";
const BATCH: usize = 8;
const LENGTH: usize = 24;
const WIDTH: usize = 32;
const HIDDEN: usize = 64;
const STEPS: i32 = 200;

/// Arrays of the activations have the shape `[BATCH, LENGTH, ..]`.
type Tensor = Array<f32>;

/// Sentences of three parts, as positions in `LETTERS`.
fn text(rng: &mut Rng) -> Result<Array<u32>> {
    let parts = [
        ["the cat ", "a wizard ", "my uncle ", "every fox "],
        ["sees ", "follows ", "paints ", "forgets "],
        ["the moon. ", "a bridge. ", "quiet rivers. ", "six jugs. "],
    ];
    let choices = rng.integers(0..4u32, 3000)?.to_vec()?;
    let words = parts.iter().cycle().zip(choices).map(|(words, choice)| words[choice as usize]);
    let number = |letter| LETTERS.find(letter).expect("the words have only those letters") as u32;
    Array::from_vec(words.flat_map(str::chars).map(number).collect())
}

/// A weight, with its latest gradient and Adam's two moments.
struct Weight {
    value: Tensor,
    gradient: Tensor,
    moments: [Tensor; 2],
}

impl Weight {
    fn new(value: Tensor) -> Result<Self> {
        Ok(Self {
            gradient: value.zeros_like()?,
            moments: [value.zeros_like()?, value.zeros_like()?],
            value,
        })
    }

    /// Goes back through `x.matmul(weight)`: keeps the weight's gradient, and gives that of `x`.
    fn back(&mut self, x: &Tensor, dy: &Tensor) -> Result<Tensor> {
        let [inputs, outputs] = [x, dy].map(|one| one.view().reshape([BATCH * LENGTH, REST]));
        self.gradient = inputs?.t().matmul(outputs?)?;
        dy.matmul(self.value.t())
    }
}

/// Gives the loss for one batch, and leaves each weight its gradient.
fn step(weights: &mut [Weight; 11], batch: &Array<u32>) -> Result<f32> {
    let [table, places, gain, query, key, value, second_gain, gate, up, down, head] = weights;
    let (tokens, next) = (batch.slice(s![.., ..-1])?, batch.slice(s![.., 1..])?);
    let scale = (WIDTH as f32).sqrt().recip();

    let x = embed(&tokens, &places.value, &table.value)?;
    let a = rms_norm(&x, &gain.value)?;
    let (q, k, v) = (a.matmul(&query.value)?, a.matmul(&key.value)?, a.matmul(&value.value)?);
    let scores = q.matmul(k.view().matrix_transpose()?)?;
    let shares = causal_softmax(&scores, scale)?;
    let y = &x + shares.matmul(&v)?;
    let b = rms_norm(&y, &second_gain.value)?;
    let (g, u) = (b.matmul(&gate.value)?, b.matmul(&up.value)?);
    let hidden = swiglu(&g, &u)?;
    let z = &y + hidden.matmul(&down.value)?;
    let (loss, dlogits) = cross_entropy::value_and_grad(z.matmul(&head.value)?, &next, 1.0)?;

    // The gradient of the residual stream, to which each branch adds its own.
    let mut stream = head.back(&z, &dlogits)?;
    let (dg, du) = swiglu::grad(&g, &u, down.back(&hidden, &stream)?)?;
    let db = gate.back(&b, &dg)? + up.back(&b, &du)?;
    second_gain.gradient.fill(0.0)?;
    rms_norm::grad_add_into(&y, &second_gain.value, db, (&mut stream, &mut second_gain.gradient))?;
    let dscores =
        causal_softmax::grad(&scores, scale, stream.matmul(v.view().matrix_transpose()?)?)?;
    let dv = shares.matrix_transpose()?.matmul(&stream)?;
    let (dq, dk) = (dscores.matmul(&k)?, dscores.matrix_transpose()?.matmul(&q)?);
    let da = query.back(&a, &dq)? + key.back(&a, &dk)? + value.back(&a, &dv)?;
    gain.gradient.fill(0.0)?;
    rms_norm::grad_add_into(&x, &gain.value, da, (&mut stream, &mut gain.gradient))?;
    (places.gradient, table.gradient) = embed::grad(&tokens, &places.value, &table.value, stream)?;
    loss.item()
}

fn main() -> Result<()> {
    let mut rng = Rng::new(1);
    let text = text(&mut rng)?;
    let mut matrix = |rows: usize, columns| {
        Weight::new(rng.normal(0.0, (rows as f32).sqrt().recip(), [rows, columns])?)
    };
    let gain = || Weight::new(Array::ones(WIDTH)?);
    let mut weights = [
        matrix(LETTERS.len(), WIDTH)?,
        matrix(LENGTH, WIDTH)?,
        gain()?,
        matrix(WIDTH, WIDTH)?,
        matrix(WIDTH, WIDTH)?,
        matrix(WIDTH, WIDTH)?,
        gain()?,
        matrix(WIDTH, HIDDEN)?,
        matrix(WIDTH, HIDDEN)?,
        matrix(HIDDEN, WIDTH)?,
        matrix(WIDTH, LETTERS.len())?,
    ];

    let (mut losses, size) = (Vec::new(), BATCH * (LENGTH + 1));
    for count in 1..=STEPS {
        let start = count as usize * size % (text.len() - size);
        let batch =
            text.slice(s![start..start + size])?.reshape([BATCH, LENGTH + 1, 1])?.to_owned()?;
        losses.push(step(&mut weights, &batch)?);
        let rate = 0.01 * (1.0 - 0.99f32.powi(count)).sqrt() / (1.0 - 0.9f32.powi(count));
        for Weight { value, gradient, moments: [mean, square] } in &mut weights {
            adam(value, mean, square, &*gradient, rate)?;
        }
        if count == 1 || count % 25 == 0 {
            println!("step {count:3}: loss {:.3}", losses[losses.len() - 1]);
        }
    }
    // A model that saw only the latest letter could not get below 1.3 on this text.
    assert!(losses[losses.len() - 1] < 0.8, "the loss has not fallen");
    Ok(())
}

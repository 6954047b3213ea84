#[derive(xp::Value)]
struct Token(u32);

#[xp::device]
fn spend(token: Token) -> u32 {
    token.0
}

#[xp::device]
fn both(mut token: Token) -> u32 {
    let first = || spend(token);
    token = Token(7);
    first() + token.0
}

fn main() {}

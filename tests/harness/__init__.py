"""What every suite shares: a raw RESP client, and servers as child processes."""

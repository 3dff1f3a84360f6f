"""The curator: it reads recent chats and keeps the memory short and true."""

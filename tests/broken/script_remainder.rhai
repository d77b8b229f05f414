show(7%2);

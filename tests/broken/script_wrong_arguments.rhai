let api = service(#{ time: 200, worker: 2 });
show(simulat(api));
